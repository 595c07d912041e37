import * as oauth from 'oauth4webapi'
import { expect, test } from 'vitest'
import { OAuthClient } from './oauth-client.ts'

const SERVER = { issuer: 'https://login.example', token_endpoint: 'https://login.example/token' }

function grantAnswered(body) {
  const requests = { [oauth.customFetch]: async () => Response.json(body) }
  return new OAuthClient(SERVER, { client_id: 'remit' }, requests).grant('refresh_token', {})
}

test.each([
  { token_type: 'Bearer', refresh_token: null, scope: null, expires_in: null, id_token: null },
  { token_type: 'bearer', refresh_token: '', scope: ['read', 'write'] },
  {},
])('takes a token that comes with %j', async (rest) => {
  expect(await grantAnswered({ access_token: 'abc', ...rest })).toEqual({ access_token: 'abc', token_type: 'bearer' })
})

test('refuses an answer with no token, or one that is no bearer', async () => {
  for (const body of [null, {}, { access_token: 'abc', token_type: 'mac' }])
    await expect(grantAnswered(body)).rejects.toThrow('not usable')
})

test('reads an error that comes with HTTP 200', async () => {
  await expect(grantAnswered({ error: 'bad_refresh_token' })).rejects.toMatchObject({ code: 'bad_refresh_token' })
})
