import type { Registry, RegistryContentType } from 'prom-client'

export interface Options {
  /** By default, prom-client's global registry. */
  register?: Registry<RegistryContentType> | undefined
}

/**
 * Adds the whole machine's metrics to a registry, so scrape only one process on each machine. An `AggregatorRegistry`
 * takes them from one worker instead of summing them. A second call for the same registry does nothing.
 */
export function collectMetrics(options?: Options): void
