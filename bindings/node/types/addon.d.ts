// The exports of crates/sluicegate-node. Private to this package.

import type { Decision, Reason, Rule, Stats, StoreRecord, Usage } from './index.js'

type Handle<Kind> = { readonly kind: Kind }
export type StoreHandle = Handle<'store'>
export type LimiterHandle = Handle<'limiter'>
export type InFlightLimiterHandle = Handle<'in-flight limiter'>
export type ClaimHandle = Handle<'claim'>
export type GateHandle = Handle<'gate'>
export type LedgerHandle = Handle<'ledger'>
export type MailboxHandle = Handle<'mailbox'>

/** The number under which the mailbox will have a call's answer. */
export type Ticket<Answer> = number & { readonly answer: Answer }

export type RawKey = string | Uint8Array
export type RawItem = [limiter: LimiterHandle, key: RawKey, cost: number, isRemote: boolean]

/** A lease's fields. */
export interface Grant {
  allowed: boolean
  reason: Reason
  limit: number
  remaining: number
  degraded: boolean
}

/** Either kind of limiter: one of the handles is null. */
export interface LimiterParts {
  rate: LimiterHandle | null
  inFlight: InFlightLimiterHandle | null
  isRemote: boolean
}

export type RawPart = [
  rate: LimiterHandle | null,
  inFlight: InFlightLimiterHandle | null,
  key: RawKey | null,
  cost: number,
  perRoute: boolean,
]
export type RawVisit = [peer: string, forwardedFor: string, route: string, parts: RawPart[]]

export interface RawAdmission {
  /** Its slots. */
  decision: number[] | null
  headers: [name: string, value: string][]
  refusal: { status: number; reason: Reason; index: number; body: string } | null
  delayMs: number
  hasPass: boolean
}

/** The form of a call that answers through a mailbox. */
type Later<Call> = Call extends (...args: infer Arguments) => infer Answer
  ? (mailbox: MailboxHandle, ...args: Arguments) => Ticket<Answer>
  : never

export interface Addon {
  openStore(url: string): StoreHandle
  openDefaultStore(variable: string): StoreHandle
  storeUrl(store: StoreHandle): string
  isRemote(store: StoreHandle): boolean
  ping(store: StoreHandle): void
  stats(store: StoreHandle): Stats
  inspect(store: StoreHandle, name: string, key: RawKey): StoreRecord | null
  advance(store: StoreHandle, durationMs: number): void
  setTime(store: StoreHandle, microseconds: number): void

  newLimiter(
    name: string,
    rules: string,
    store: StoreHandle,
    shadow: boolean,
    onError?: string,
  ): LimiterHandle
  rules(limiter: LimiterHandle): Rule[]
  refund(limiter: LimiterHandle, key: RawKey, cost: number, at: number | undefined): void
  block(limiter: LimiterHandle, key: RawKey, durationMs: number): void
  reset(limiter: LimiterHandle, key: RawKey): void
  usage(limiter: LimiterHandle, key: RawKey): Usage[]
  listKeys(claim: ClaimHandle, limiter: LimiterHandle, blocked: boolean): void
  nextKeys(claim: ClaimHandle): RawKey[]

  reasons(): string[]
  decider(slots: Float64Array): (limiter: LimiterHandle, key: RawKey) => void
  MAX_KEY: number
  checkKeyLength(length: number): void
  checkItemCount(count: number): void
  consumeAll(items: RawItem[], slots: Float64Array): void
  startWait(claim: ClaimHandle, items: RawItem[], timeoutMs: number): void
  stepWait(claim: ClaimHandle, slots: Float64Array): number | null
  keepWait(claim: ClaimHandle): void

  newInFlightLimiter(
    name: string,
    limit: number,
    store: StoreHandle,
    shadow: boolean,
    onError?: string,
    leaseMs?: number,
    maxHoldMs?: number,
  ): InFlightLimiterHandle
  startAcquirer(claim: ClaimHandle, limiter: InFlightLimiterHandle, key: RawKey, timeoutMs: number): void
  stepAcquirer(claim: ClaimHandle): number | Grant
  renew(claim: ClaimHandle): boolean

  newClaim(ledger: LedgerHandle): ClaimHandle
  release(claim: ClaimHandle): void
  openLedger(): LedgerHandle
  settleLedger(ledger: LedgerHandle): void

  newGate(trustedProxies?: string, count?: string, headers?: string, message?: string): GateHandle
  refusalType(): string
  checkLimits(costs: number[], limiters: LimiterHandle[]): void
  admit(gate: GateHandle, visit: RawVisit, claim: ClaimHandle): RawAdmission
  settle(claim: ClaimHandle, status: number | null): void

  openMailbox(listener: () => void): MailboxHandle
  collect(mailbox: MailboxHandle, rows: Float64Array): [count: number, others: unknown[]]
  pingLater: Later<Addon['ping']>
  inspectLater: Later<Addon['inspect']>
  refundLater: Later<Addon['refund']>
  blockLater: Later<Addon['block']>
  resetLater: Later<Addon['reset']>
  usageLater: Later<Addon['usage']>
  nextKeysLater: Later<Addon['nextKeys']>
  laterDecider(slots: Float64Array): Later<(limiter: LimiterHandle, key: RawKey) => Decision>
  consumeAllLater: Later<(items: RawItem[]) => Decision>
  stepWaitLater: Later<(claim: ClaimHandle) => number | Decision>
  stepAcquirerLater: Later<Addon['stepAcquirer']>
  renewLater: Later<Addon['renew']>
  releaseLater: Later<Addon['release']>
  admitLater: Later<Addon['admit']>
  settleLater: Later<Addon['settle']>

  openLogbook(): void
  takeLogLines(): string[] | null

  headers(limiter: LimiterHandle, slots: Float64Array, style: string): [name: string, value: string][]
  clientKey(peer: string, forwardedFor: string, trustedProxies: string): string
}
