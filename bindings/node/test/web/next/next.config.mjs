import { fileURLToPath } from 'node:url'

const allowOrigin = { key: 'Access-Control-Allow-Origin', value: '*' }

export default {
  serverExternalPackages: ['sluicegate'],
  pageExtensions: ['mjs'],
  output: 'standalone',
  outputFileTracingRoot: fileURLToPath(new URL('../..', import.meta.url)),
  headers: () => [
    { source: '/cors', headers: [allowOrigin] },
    { source: '/own-cors', headers: [allowOrigin, { key: 'Access-Control-Expose-Headers', value: 'X-Own' }] },
  ],
}
