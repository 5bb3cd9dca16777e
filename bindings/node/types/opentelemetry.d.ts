import type { MeterProvider } from '@opentelemetry/api'

export interface Options {
  /** By default, the global provider, which must be set already. */
  meterProvider?: MeterProvider | undefined
}

/**
 * Reports this process's counts, with those of its worker threads, as observable instruments. If several threads call
 * this, only the first reports until it ends. A second call for the same provider does nothing.
 */
export function observeMetrics(options?: Options): void
