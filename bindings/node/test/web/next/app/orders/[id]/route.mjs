import { handlerOf } from '../../../handlers.mjs'

export const GET = (request, context) => handlerOf('/orders/:id')(request, context)
