import { createHash, generateKeyPairSync } from 'node:crypto'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { inspect, maskText } from './index.ts'

const MASK = '[masked:secret]'
const bytes = (seed) => createHash('shake256', { outputLength: 400 }).update(String(seed)).digest()
const random = (length, seed = length) => bytes(seed).toString('base64').replace(/[+/]/g, '').slice(0, length)
const hex = (length) => bytes(length).toString('hex').slice(0, length)
const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' })
const awsId = `AKIA${random(16).toUpperCase()}`

test.each([
  ['', `${random(3)}8Q~${random(34)}`],
  ['bedrock-api-key-', `${btoa('bedrock.amazonaws.com')}${random(200)}`],
  ['ops_', `eyJ${random(260)}`],
  ['A3-', [6, 6, 5, 5, 5, 5].map((length, i) => random(length, i).toUpperCase()).join('-')],
  ['', `${random(14)}.atlasv1.${random(67)}`],
  ['dp.st.prd.', random(43)],
  ['pul-', hex(40)],
  ['PMAK-', `${hex(24)}-${hex(34)}`],
  ['pscale_pw_', random(43)],
  ['sha256~', random(43)],
  ['', `8172635409:AA${random(33)}`],
  ['', btoa(pem)],
])('a key that starts with "%s" is masked', (prefix, rest) => {
  expect(maskText(`Use ${prefix}${rest} now.`)).toBe(`Use ${MASK} now.`)
})

test.each([
  ['OPENAI_KEY=§', random(32)],
  ['export STRIPE_KEY="§"', hex(32)],
  ['MINIO_ACCESS_KEY=§', random(20).toUpperCase()],
  ['AZURE_DEVOPS_PAT=§', random(52).toLowerCase()],
  ['licenseKey: §', random(40)],
  ['{"auths": {"r.example": {"auth": "§"}}}', btoa(`ci:${random(20)}`)],
  ['    client-key-data: §', random(120)],
  ['machine git.example\n  login ci\n  password §\n', 'correcthorse'],
  ['https://a.blob.example/c?sv=2024-11-04&sig=§&sp=r', `${random(20)}%2B${random(22)}%3D`],
  ['https://b.example/k?X-Amz-Expires=60&X-Amz-Signature=§', hex(64)],
  ['db.internal:5432:app:ci:§', random(12)],
  ['mysql -u root -p§ app', 'Tr0ub4dor'],
  ['<add key="ClearTextPassword" value="§" />', random(20)],
  ['kind: Secret\ndata:\n  url: §\n---\nkind: ConfigMap\ndata:\n  url: aGVsbG8gd29ybGQ=', random(24)],
  ['items:\n- data:\n    url: §\n  kind: Secret\n- data:\n    url: aGVsbG8gd29ybGQ=\n  kind: ConfigMap', random(24)],
  ['- Apply this:\nkind: Secret\ndata:\n  url: §', random(24)],
  ['{"data": {"url": "§"}, "kind": "Secret"}', random(24)],
  ['env:\n- name: DB_PASSWORD\n  value: §\n- name: BUILD\n  value: a1b2c3d4e5f6', random(20)],
  ['[{"name":"API_TOKEN","value":"§"},{"value":"a1b2c3d4e5f6","name":"BUILD"}]', random(20)],
  ['{"value": "§", "key": "API_TOKEN"}', random(20)],
  ['{"Name": "/prod/db/password", "Type": "SecureString", "Value": "§"}', random(20)],
  ['db:\n  password: |\n    §\n  host: a1b2c3d4e5f6', random(20)],
  ['- api_token: >- # rotated\r\n    §\r\n- b', `${random(40)}\r\n\r\n    ${random(30)}`],
  ['{"text":"password: |\\n  §","id":1}', random(20)],
  ['- name: DB_PASSWORD\n  value: |-\n    §\n- name: BUILD\n  value: |\n    a1b2c3d4e5f6', random(20)],
  ['kind: Secret\nstringData:\n  app.conf: |\n    §\ntype: Opaque', `user ci\n\n    word ${random(12)}`],
])('%j is masked', (shape, value) => {
  expect(maskText(shape.replace('§', value))).toBe(shape.replace('§', MASK))
})

test('the secret beside an AWS key id is masked, in text and in a row', () => {
  expect(maskText(`Access key ID,Secret access key\r\n${awsId},${random(40)}`)).toMatch(
    /\n\[masked:secret],\[masked:secret]$/,
  )
  expect(inspect([[awsId, random(40), hex(40)]]).masked).toEqual([[MASK, MASK, hex(40)]])
})

test('members are masked by the same names, and only if their values are random', () => {
  const secret = { OPENAI_KEY: random(32), auth: btoa(`ci:${random(20)}`), 'client-key-data': random(120) }
  expect(Object.values(inspect(secret).masked)).toEqual([MASK, MASK, MASK])
  expect(inspect({ kind: 'Secret', data: { url: random(24) } }).masked.data).toBe(MASK)
  expect(inspect({ Name: 'db-password', Value: random(20) }).masked.Value).toBe(MASK)
  const plain = { PROJECT_KEY: 'OPS', accessKey: 's', auth: 'required', key: hex(40), objectKey: random(32) }
  expect(inspect(plain).masked).toBe(plain)
})

test.each([
  `CACHE_KEY=${hex(40)}`,
  'password: |\n  The password of the 2 admins.',
  'token: >\n  <your-token-1>',
  'a:\n  password: |\n  b2c3d4e5:',
  `checksum: |\n  ${hex(40)}`,
  `SSH_PUBLIC_KEY=${random(68)}`,
  `IDEMPOTENCY_KEY=${random(32)}`,
  `GPG_KEY=${hex(40).toUpperCase()}`,
  'const STORAGE_KEY = "settings_panel_v2_collapsed"',
  'SOME_KEY=reports/2026/q1-summary-final2',
  `COMPAT=${random(32)}`,
  `commit ${hex(40)} ${random(40)}`,
  'Enter your login and password below.',
  'mysql -u root -p app_2026',
  'https://a.example/?sig=1&signature=required',
  btoa('-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIUb3RoZXJ3aXNl'),
])('%j is left', (text) => {
  expect(maskText(text)).toBe(text)
})

test('any number of literals are found as each alone would be', () => {
  const literals = Array.from({ length: 2000 }, (_, i) => `same-start-${random(1 + (i % 30), i)}.`).concat(
    'a%41b',
    'é😀 long enough',
  )
  const piece = fc.oneof(
    fc.constantFrom(...literals),
    fc.constantFrom(...literals.slice(-2), 'same-start-', ' ', '%20'),
  )
  const property = fc.property(fc.array(piece), (pieces) => {
    const text = pieces.join('')
    const present = literals.filter((it) => text.includes(it))
    const masked = maskText(text, { literals, tokensOnly: true })
    expect(present.filter((it) => masked.includes(it))).toEqual([])
    expect(masked).toBe(maskText(text, { literals: present, tokensOnly: true }))
  })
  fc.assert(property, { seed: 7 })
})
