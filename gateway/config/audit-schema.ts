import { z } from 'zod'
import { durationSchema } from '../model/duration.ts'
import { certificates } from './tls-schema.ts'
import { headers } from './upstream-schema.ts'
import { byteSize, flag, httpUrl, section, wholeNumber } from './values.ts'

/** The top-level keys about what is recorded and shown. */
export function auditShape(path: z.ZodType<string>) {
  return {
    decision_log: section(
      z
        .strictObject({
          file: path.optional(),
          arguments: z.enum(['masked', 'digest', 'full']).default('masked'),
          max_arguments: byteSize('1KiB', '256MiB').default(128 * 1024),
          seal_interval: durationSchema.default(60),
          max_size: byteSize('4KiB', '1000GiB').optional(),
          max_files: wholeNumber(1).optional(),
          upload: z
            .strictObject({ url: httpUrl, headers: headers.optional(), ca_file: certificates(path).optional() })
            .optional(),
        })
        .refine((it) => it.upload === undefined || it.file !== undefined, {
          path: ['upload'],
          error: 'the log is uploaded from its file, so that none of it is lost; add decision_log.file',
        })
        .refine((it) => it.max_size === undefined || it.file !== undefined, {
          path: ['max_size'],
          error: 'standard output cannot be rotated; add decision_log.file, or remove this',
        })
        .refine((it) => it.max_files === undefined || it.max_size !== undefined, {
          path: ['max_files'],
          error: 'nothing is rotated without decision_log.max_size; add that, or remove this',
        }),
    ),
    history: section(
      z.strictObject({
        enabled: flag.default(true),
        fleet_url: httpUrl.optional(),
        max_size: byteSize('1MiB', '100GiB').default(256 * 1024 * 1024),
      }),
    ),
  }
}
