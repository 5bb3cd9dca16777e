// The exports of crates/sluicegate-node. Private to this package.

import type { Rule, Stats, StoreRecord, Usage } from './index.js'

type Handle<Kind> = { readonly kind: Kind }
export type StoreHandle = Handle<'store'>
export type LimiterHandle = Handle<'limiter'>
export type KeysHandle = Handle<'keys'>
export type WaitHandle = Handle<'wait'>

export type RawKey = string | Uint8Array
export type RawItem = [limiter: LimiterHandle, key: RawKey, cost: number]

export interface Addon {
  openStore(url: string): StoreHandle
  openDefaultStore(variable: string): StoreHandle
  storeUrl(store: StoreHandle): string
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
  listKeys(limiter: LimiterHandle, blocked: boolean): KeysHandle
  nextKeys(keys: KeysHandle): RawKey[]

  reasons(): string[]
  decider(slots: Float64Array): (limiter: LimiterHandle, key: RawKey) => void
  consumeAll(items: RawItem[], slots: Float64Array): void
  startWait(items: RawItem[], timeoutMs: number): WaitHandle
  stepWait(wait: WaitHandle, slots: Float64Array): number | null
  endWait(wait: WaitHandle): void

  headers(limiter: LimiterHandle, slots: Float64Array, style: string): [name: string, value: string][]
  clientKey(peer: string, forwardedFor: string, trustedProxies: string): string
}
