import { handlerOf } from '../../../handlers.mjs'

export const GET = (request, context) => handlerOf('/items/:id')(request, context)
