using System.Runtime.CompilerServices;
using Microsoft.AspNetCore.Builder;
using Sluicegate.AspNetCore.Pipeline;

namespace Sluicegate.AspNetCore;

/// <summary>Limits for minimal APIs and groups. An endpoint's, or its attribute, overrides its group's.</summary>
/// <remarks>Each takes one of these calls. Several limits go in <see cref="RequestPolicy.Limits"/>.</remarks>
public static class EndpointExtensions
{
    // An endpoint's metadata doesn't tell a second call from one that overrides its group's.
    private static readonly ConditionalWeakTable<IEndpointConventionBuilder, Declaration> s_declared = [];

    /// <summary>Allows that many requests a minute, for each endpoint and each user, or else each address.</summary>
    public static TBuilder RequireSluicegate<TBuilder>(this TBuilder builder, int perMinute) where TBuilder : IEndpointConventionBuilder =>
        builder.RequireSluicegate(Declaration.PerMinute(perMinute));

    /// <summary>Applies rule text, for each endpoint and each user, or else each address.</summary>
    public static TBuilder RequireSluicegate<TBuilder>(this TBuilder builder, string rules) where TBuilder : IEndpointConventionBuilder =>
        builder.RequireSluicegate(Declaration.PerUser(rules));

    /// <summary>Applies a limiter of either kind, for each address. All that use the limiter count together.</summary>
    public static TBuilder RequireSluicegate<TBuilder>(this TBuilder builder, AnyLimiter limiter) where TBuilder : IEndpointConventionBuilder =>
        builder.RequireSluicegate(new RequestPolicy(limiter));

    /// <summary>Applies a policy. Its limits that have neither a name nor a limiter count each endpoint apart.</summary>
    public static TBuilder RequireSluicegate<TBuilder>(this TBuilder builder, RequestPolicy policy) where TBuilder : IEndpointConventionBuilder =>
        Declare(builder, new Declaration(Policy: policy ?? throw ConfigException.Null("the policy")));

    /// <summary>Applies one of <see cref="SluicegateOptions.Policies"/>. All that name it count together.</summary>
    public static TBuilder RequireSluicegatePolicy<TBuilder>(this TBuilder builder, string name) where TBuilder : IEndpointConventionBuilder =>
        Declare(builder, new Declaration(PolicyName: name ?? throw ConfigException.Null("the policy's name")));

    /// <summary>Lifts every limit, the global one too.</summary>
    public static TBuilder DisableSluicegate<TBuilder>(this TBuilder builder) where TBuilder : IEndpointConventionBuilder =>
        Declare(builder, new Declaration(IsExempt: true));

    private static TBuilder Declare<TBuilder>(TBuilder builder, Declaration declaration) where TBuilder : IEndpointConventionBuilder
    {
        Omissions.RequireServices();
        return s_declared.TryAdd(builder, declaration)
            ? builder.WithMetadata(declaration with { IsOnHandler = builder is RouteHandlerBuilder })
            : throw Declaration.Repeated();
    }
}
