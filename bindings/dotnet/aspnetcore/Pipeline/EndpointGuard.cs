using System.Runtime.CompilerServices;
using Microsoft.AspNetCore.Routing;
using Microsoft.AspNetCore.Routing.Matching;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Has routing choose a copy of each limited endpoint that won't run for a request which has missed the middleware.</summary>
internal sealed class EndpointGuard(Catalog catalog) : MatcherPolicy, IEndpointSelectorPolicy
{
    private readonly ConditionalWeakTable<Endpoint, Endpoint> _copies = [];

    // After the policies that resolve dynamic endpoints.
    public override int Order => int.MaxValue;

    public bool AppliesToEndpoints(IReadOnlyList<Endpoint> endpoints) => ContainsDynamicEndpoints(endpoints) || endpoints.Any(IsLimited);

    public Task ApplyAsync(HttpContext httpContext, CandidateSet candidates)
    {
        for (int i = 0; i < candidates.Count; i++)
        {
            if (candidates.IsValidCandidate(i) && IsLimited(candidates[i].Endpoint))
            {
                candidates.ReplaceEndpoint(i, _copies.GetValue(candidates[i].Endpoint, Guard), candidates[i].Values);
            }
        }

        return Task.CompletedTask;
    }

    private Endpoint Guard(Endpoint endpoint)
    {
        bool needsEndpoint = catalog.For(endpoint).NeedsEndpoint;

        Task Run(HttpContext context)
        {
            Omissions.RequireMiddleware(context, needsEndpoint);
            return endpoint.RequestDelegate!(context);
        }

        return endpoint is RouteEndpoint route
            ? new RouteEndpoint(Run, route.RoutePattern, route.Order, route.Metadata, route.DisplayName)
            : new Endpoint(Run, endpoint.Metadata, endpoint.DisplayName);
    }

    private bool IsLimited(Endpoint endpoint) => endpoint.RequestDelegate is not null && catalog.For(endpoint).IsLimited;
}
