namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>The policies that a request for an endpoint meets. An exempt endpoint meets no global policy, under any options.</summary>
internal sealed record Plan(BoundPolicy? Global, BoundPolicy? Own = null, string Route = "", bool IsExempt = false)
{
    public bool IsLimited => (Global ?? Own) is not null;

    /// <summary>Whether a middleware that hasn't seen the endpoint would count wrongly.</summary>
    public bool NeedsEndpoint { get; } = Own is not null || Global is { NeedsRoute: true };
}
