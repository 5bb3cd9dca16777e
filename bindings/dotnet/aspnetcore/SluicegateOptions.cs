namespace Sluicegate.AspNetCore;

/// <summary>An application's store and policies, and the defaults of every policy and attribute.</summary>
/// <remarks>Options that come from configuration follow its changes, except for <see cref="Store"/>.</remarks>
public sealed class SluicegateOptions : PolicySettings
{
    /// <summary>The store's URL. By default <c>SLUICEGATE_STORE</c>, or else <c>shared://</c>. A change takes a restart.</summary>
    public string? Store { get; set; }

    /// <summary>
    /// Servers count together only if this is the same for them. By default it is the host's application name and environment name.
    /// </summary>
    /// <remarks>
    /// A limit with no name of its own is stored under one such as <c>Weather.Week@5f0c31aa</c>, whose suffix is a hash of this,
    /// the endpoint or policy, and the limit's position. Decisions and metrics have that name, and headers have only
    /// <c>Weather.Week</c>. Set this if two applications on one store have the same assembly name.
    /// </remarks>
    public string? Application { get; set; }

    /// <summary>The policy that every request meets before its endpoint's, unless the endpoint is exempt.</summary>
    /// <remarks>
    /// It covers requests that have no endpoint too, but not the files of <c>MapStaticAssets</c>. A limiter and key that are also
    /// in the endpoint's policy count once.
    /// </remarks>
    public RequestPolicy? Global { get; set; }

    /// <summary>Policies that endpoints name. The endpoints that name one count together.</summary>
    public IDictionary<string, RequestPolicy> Policies { get; } = new Dictionary<string, RequestPolicy>(StringComparer.OrdinalIgnoreCase);
}
