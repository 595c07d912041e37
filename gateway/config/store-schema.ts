import { z } from 'zod'
import { byteSize, flag, wholeNumber } from './values.ts'

const url = z
  .string()
  .regex(/^(redis|valkey)s?:\/\//, 'expected a redis://, rediss://, valkey:// or valkeys:// URL')
  .refine(URL.canParse, 'expected a URL; percent-encode its password')
  .refine((it) => /^\d*$/.test(databaseOf(it)), "expected a database's number after the host, or nothing")

const node = z
  .string()
  .refine((it) => /^[^/@?#]+$/.test(it) && URL.canParse(`redis://${it}`), 'expected host:port, such as valkey-1:6379')

/** `file` is the schema of a readable file. */
export function storeSchema(file: z.ZodType<string>) {
  return z
    .strictObject({
      url: url.optional(),
      ca_file: file.optional(),
      nodes: z.array(node).max(100).optional(),
      sentinel: z
        .strictObject({ name: z.string().min(1), username: z.string().optional(), password: z.string().optional() })
        .optional(),
      cluster: flag.optional(),
      min_replicas: wholeNumber(0, 10).optional(),
      max_size: byteSize('64KiB', '1000GiB').default(2 ** 30),
    })
    .superRefine((store, context) => {
      const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message })
      for (const key of ['sentinel', 'cluster', 'min_replicas'] as const)
        if (store[key] && !store.url) refuse(key, 'needs store.url')
      if (store.sentinel && store.cluster) refuse('cluster', 'set either this or store.sentinel')
      if (store.nodes?.length && !store.sentinel && !store.cluster)
        refuse('nodes', 'needs store.sentinel or store.cluster')
      if (store.cluster && Number(databaseOf(store.url ?? '')))
        refuse('url', 'a cluster is used in database 0; remove the number')
    })
}

function databaseOf(url: string): string {
  return URL.canParse(url) ? new URL(url).pathname.slice(1) : ''
}
