using System.Runtime.CompilerServices;
using Microsoft.AspNetCore.Routing;
using Microsoft.AspNetCore.Routing.Matching;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Has routing choose a copy of each limited endpoint that won't run for a request which has missed the middleware.</summary>
internal sealed class EndpointGuard(LiveCatalog catalog) : MatcherPolicy, IEndpointSelectorPolicy
{
    private readonly ConditionalWeakTable<Endpoint, Endpoint> _copies = [];

    // After the policies that resolve dynamic endpoints.
    public override int Order => int.MaxValue;

    public bool AppliesToEndpoints(IReadOnlyList<Endpoint> endpoints) => ContainsDynamicEndpoints(endpoints) || endpoints.Any(MayBeLimited);

    public Task ApplyAsync(HttpContext httpContext, CandidateSet candidates)
    {
        for (int i = 0; i < candidates.Count; i++)
        {
            if (candidates.IsValidCandidate(i) && MayBeLimited(candidates[i].Endpoint))
            {
                candidates.ReplaceEndpoint(i, _copies.GetValue(candidates[i].Endpoint, Guard), candidates[i].Values);
            }
        }

        return Task.CompletedTask;
    }

    private static bool HasMissed(HttpContext context, Plan plan) => plan.IsLimited && Omissions.HasMissedMiddleware(context, plan.NeedsEndpoint);

    private Endpoint Guard(Endpoint endpoint)
    {
        Task Run(HttpContext context)
        {
            Check(context, endpoint);
            return endpoint.RequestDelegate!(context);
        }

        return endpoint is RouteEndpoint route
            ? new RouteEndpoint(Run, route.RoutePattern, route.Order, route.Metadata, route.DisplayName)
            : new Endpoint(Run, endpoint.Metadata, endpoint.DisplayName);
    }

    private void Check(HttpContext context, Endpoint endpoint)
    {
        Catalog met = context.Features.Get<RequestState>()?.Catalog ?? catalog.Current;
        Plan plan = met.For(endpoint);
        if (!HasMissed(context, plan))
        {
            return;
        }

        // An endpoint that wouldn't run under the first options must not begin to run unlimited after a reload.
        if (HasMissed(context, new Plan(plan.IsExempt ? null : catalog.FirstGlobal, plan.Own)))
        {
            throw Omissions.MissedMiddleware(context);
        }

        met.Report(Omissions.MissedMiddleware(context));
    }

    // Routing keeps the answer, so it must allow for a global policy that a reload adds.
    private bool MayBeLimited(Endpoint endpoint) =>
        endpoint.RequestDelegate is not null && catalog.Current.For(endpoint) is var plan && (plan.IsLimited || (catalog.CanChange && !plan.IsExempt));
}
