import { loadSections } from '../../config/load.ts'
import { signingKeysShape } from '../../config/schema.ts'
import { existingSigningKeys } from '../../config/state-dir.ts'
import { RemitError } from '../../model/errors.ts'
import type { ConfigOptions } from '../options.ts'
import { printJson } from '../output.ts'

export function key({ config: file }: ConfigOptions): void {
  const config = loadSections(file, signingKeysShape)
  const keys = existingSigningKeys(config)
  if (keys.length === 0) {
    throw new RemitError('not-found', `There is no key in ${config.state_dir}. \`remit serve\` makes one as it starts.`)
  }
  printJson({ keys: keys.map(({ publicJwk }) => publicJwk) })
}
