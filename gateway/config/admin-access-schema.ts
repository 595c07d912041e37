import { httpUrl } from './values.ts'

/** The keys of `admin` that say how people reach it. */
export const adminAccessShape = {
  public_url: httpUrl
    .refine((text) => !/[?#]/.test(text), 'expected a URL with no query or fragment')
    .transform((text) => new URL(text).href.replace(/\/+$/, ''))
    .optional(),
}
