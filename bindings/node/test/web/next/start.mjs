// Serves what build.mjs has built. The standalone output has only the files that Next.js found to be needed.

Object.assign(process.env, { HOSTNAME: '127.0.0.1', NEXT_TELEMETRY_DISABLED: '1' })
await import('../../../../../target/node-next/.next/standalone/target/node-next/server.js')
