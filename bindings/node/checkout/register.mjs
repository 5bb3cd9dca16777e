import { register } from 'node:module'

// `import` ignores NODE_PATH, so it needs a hook.
register('./resolve.mjs', import.meta.url)
