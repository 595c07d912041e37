// The keys of `admin` that say how people reach it, and who they are there.
import { z } from 'zod'
import type { ProviderSettings } from '../caller/provider.ts'
import { signInSchema } from './issuer-schema.ts'
import { mapOf, publicUrl } from './values.ts'

const DEFAULT_ADMIN_AUDIENCE = 'remit-admin'

const oneOrMore = <T>(item: z.ZodType<T>, error: string): z.ZodType<T[]> =>
  z.preprocess((it) => (Array.isArray(it) ? it : [it]), z.array(item).min(1, error))

const values = oneOrMore(
  z.union([z.string().min(1), z.number(), z.boolean()], "expected a claim's value").transform(String),
  'expected at least one value',
)

/** A rule fits a person if each of its claims has one of the values. */
const rule = mapOf(z.string().min(1), values).refine(
  (it) => Object.keys(it).length > 0,
  'expected a claim and its values, such as { groups: [platform] }',
)
const rules = oneOrMore(rule, 'expected a claim and its values; or remove the role').optional()
const roles = z.strictObject({ viewer: rules, approver: rules, admin: rules })

export type RoleRules = z.output<typeof roles>

export const adminAccessShape = {
  public_url: publicUrl.optional(),
  audience: z.string().min(1, 'expected the aud of tokens for the admin routes').optional(),
  roles: z.preprocess((it) => it ?? {}, roles).optional(),
  sign_in: signInSchema.optional(),
}

interface Checked {
  admin: { audience?: string; roles?: RoleRules; sign_in?: object }
  identity_providers: ProviderSettings[]
}

/** People may use the admin routes only where there is an audience, which `roles` and `sign_in` imply. */
export function withAudience<T extends Checked['admin']>(admin: T): T {
  return (admin.roles ?? admin.sign_in) ? { ...admin, audience: admin.audience ?? DEFAULT_ADMIN_AUDIENCE } : admin
}

export function checkAdminAccess(config: Checked, context: z.core.$RefinementCtx): void {
  const { admin, identity_providers: providers } = config
  const { audience } = admin
  if (audience === undefined) return
  const problem = (message: string, ...path: string[]): void =>
    context.addIssue({ code: 'custom', message, path: ['admin', ...path] })
  if (providers.length === 0) problem('people sign in through a provider; add one under identity_providers')
  if (providers.some((it) => it.audience.includes(audience)))
    problem("agents' tokens have this audience, so they could approve their own calls; choose another", 'audience')
  if (providers.length > 1 && admin.sign_in)
    problem('with several providers, put sign_in under each one that people use', 'sign_in')
  for (const [role, ofRole = []] of Object.entries(admin.roles ?? {})) {
    // Without `iss`, a group at one provider would give the role to a group of the same name at another.
    if (providers.length > 1 && ofRole.some((it) => !it.iss))
      problem('with several providers, say whose claims these are: add iss', 'roles', role)
  }
}
