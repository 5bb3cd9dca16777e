namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Takes a request through the global policy and then its endpoint's, once each.</summary>
internal sealed class Middleware(RequestDelegate next, LiveCatalog catalog)
{
    public Task InvokeAsync(HttpContext context)
    {
        if (Uncounted.IsRerun(context))
        {
            return next(context);
        }

        var state = RequestState.Of(context);
        Endpoint? endpoint = context.GetEndpoint();
        Plan plan = catalog.Of(context).For(endpoint);
        bool isPreflight = Uncounted.IsPreflight(context.Request);
        return plan.Global is null || state.HasPassedGlobal || isPreflight
            ? PastGlobal(context)
            : plan.Global.ServeAsync(context, state, plan.Route, PastGlobal);

        Task PastGlobal(HttpContext context)
        {
            state.HasPassedGlobal |= plan.Global is not null;
            return plan.Own is null || state.Cleared == endpoint || isPreflight || Uncounted.IsForErrorPage(context)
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
