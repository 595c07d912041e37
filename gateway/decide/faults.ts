import { type Reason, reason } from '../model/decision.ts'
import { messageOf, RemitError, StoreFullError } from '../model/errors.ts'

const AGAIN = 'Nothing was done. Try again shortly.'
const REPORT = 'Nothing was done. Report this to the operator.'

/** What an agent is told of a fault. The detail is for the operator, and goes to the operational log. */
export function faultReason(error: unknown): Reason {
  if (error instanceof StoreFullError) return reason('store-unavailable', `The gateway's store is full. ${REPORT}`)
  switch (error instanceof RemitError ? error.code : undefined) {
    case 'store-unavailable':
      return reason('store-unavailable', `The gateway cannot reach its store. ${AGAIN}`)
    case 'log-unavailable':
      return reason('log-unavailable', `The gateway cannot write its decision log. ${AGAIN}`)
    case 'refused':
      return reason('limit-exceeded', `${messageOf(error)} Nothing was done. Send less at once.`)
    case 'invalid-policy':
      return reason('policy-error', `The policy failed on this action. ${REPORT}`)
    default:
      return reason('internal-error', `The gateway failed on this action. ${REPORT}`)
  }
}

/** Runs a policy, and marks whatever it throws as the policy's fault. */
export function evaluating<T>(evaluate: () => T): T {
  try {
    return evaluate()
  } catch (cause) {
    return policyFault(cause)
  }
}

export function policyFault(cause: unknown): never {
  throw new RemitError('invalid-policy', messageOf(cause), { cause })
}
