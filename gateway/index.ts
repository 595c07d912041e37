// For programs that embed a gateway. An orchestrator needs only 'remit-gateway/orchestrator'.
export { loadConfig, parseConfig } from './config/load.ts'
export type { Config } from './config/schema.ts'
export { type ErrorCode, RemitError } from './model/errors.ts'
export type { Clock, Logger } from './model/runtime.ts'
export { createGateway, type Gateway, type GatewayOptions } from './server.ts'
export type { Change, RunPosition, RunQuery, Store } from './store/store.ts'
