// Twenty tasks that call the chat API as fast as its limits allow.

import OpenAI from 'openai'
import { Limiter } from 'sluicegate'
import { rateLimitedFetch } from 'sluicegate/fetch'

const requests = new Limiter('openai-requests', String(process.env.REQUEST_LIMIT))
const tokens = new Limiter('openai-tokens', String(process.env.TOKEN_LIMIT))

const fetch = rateLimitedFetch([
  requests,
  {
    limiter: tokens,
    // The most that a call can use: about four bytes a token, and the longest answer.
    cost: (_url, { body }) =>
      Math.floor(String(body).length / 4) + JSON.parse(String(body)).max_completion_tokens,
    settle: async (response) => JSON.parse(await response.text()).usage.total_tokens,
  },
])
// The wrapper does the retrying.
const client = new OpenAI({ fetch, maxRetries: 0 })

async function keepAsking() {
  for (;;) {
    await client.chat.completions.create({
      model: 'mock',
      messages: [{ role: 'user', content: 'Tell me about sluices. '.repeat(20) }],
      max_completion_tokens: 200,
    })
  }
}

await Promise.all(Array.from({ length: 20 }, keepAsking))
