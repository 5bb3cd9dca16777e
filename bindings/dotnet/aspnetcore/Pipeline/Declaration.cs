using System.Globalization;
using Microsoft.AspNetCore.Mvc.Abstractions;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>What an endpoint says about its limits.</summary>
internal sealed record Declaration(RequestPolicy? Policy = null, string? PolicyName = null, bool IsExempt = false, string? Message = null)
{
    /// <summary>Whether it was made on a minimal API's one endpoint, and so is as near as its handler's attribute.</summary>
    public bool IsOnHandler { get; init; }

    public static string PerMinute(int count) => string.Create(CultureInfo.InvariantCulture, $"{count}/minute");

    public static RequestPolicy PerUser(string rules) => new(rules) { PerUser = true };

    /// <summary>
    /// The nearest one. Later metadata is nearer, except that a convention on all controllers comes after their attributes.
    /// </summary>
    public static Declaration? Of(Endpoint endpoint) => AttributeOf(endpoint) switch
    {
        null => endpoint.Metadata.GetMetadata<Declaration>(),
        { Rules: string rules, Policy: null, Exempt: false } it => new(PerUser(rules), Message: it.Message),
        { Rules: null, Policy: string name, Exempt: false } it => new(PolicyName: name, Message: it.Message),
        { Rules: null, Policy: null, Exempt: true } => new(IsExempt: true),
        _ => throw new ConfigException("[RateLimiting] takes exactly one of a count, rules, Policy and Exempt"),
    };

    public static ConfigException Repeated() =>
        new("an endpoint or a group takes one RequireSluicegate, RequireSluicegatePolicy, DisableSluicegate or [RateLimiting], "
            + "and this has two: for several limits, list them in RequestPolicy.Limits");

    private static RateLimitingAttribute? AttributeOf(Endpoint endpoint)
    {
        IReadOnlyList<RateLimitingAttribute> attributes = endpoint.Metadata.GetOrderedMetadata<RateLimitingAttribute>();

        // An action also has its controller's, and the compiler allows neither of them a second.
        bool hasRival = endpoint.Metadata.GetMetadata<Declaration>() is { IsOnHandler: true }
            || (attributes.Count > 1 && endpoint.Metadata.GetMetadata<ActionDescriptor>() is null);
        return attributes.Count == 0 ? null : hasRival ? throw Repeated() : attributes[^1];
    }
}
