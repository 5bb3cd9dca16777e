using Microsoft.AspNetCore.Diagnostics;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Takes a request through the global policy and then its endpoint's, once each.</summary>
internal sealed class Middleware(RequestDelegate next, Catalog catalog)
{
    /// <summary>Whether the exception handler or the status-code pages are running the request again.</summary>
    public static bool IsForErrorPage(HttpContext context) =>
        context.Features.Get<IExceptionHandlerFeature>() is not null || context.Features.Get<IStatusCodeReExecuteFeature>() is not null;

    public Task InvokeAsync(HttpContext context)
    {
        RequestState? state = context.Features.Get<RequestState>();
        if (state is null)
        {
            context.Features.Set(state = new RequestState(context.Response));
        }
        else if (IsForErrorPage(context))
        {
            return next(context);
        }

        Endpoint? endpoint = context.GetEndpoint();
        Plan plan = catalog.For(endpoint);
        return plan.Global is null || state.HasPassedGlobal ? PastGlobal(context) : plan.Global.ServeAsync(context, state, plan.Route, PastGlobal);

        Task PastGlobal(HttpContext context)
        {
            state.HasPassedGlobal |= plan.Global is not null;
            return plan.Own is null || state.Cleared == endpoint || IsForErrorPage(context)
                ? PastOwn(context)
                : plan.Own.ServeAsync(context, state, plan.Route, PastOwn);
        }

        Task PastOwn(HttpContext context)
        {
            state.Cleared = endpoint;
            return next(context);
        }
    }
}
