using System.Globalization;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>What an endpoint says about its limits.</summary>
internal sealed record Declaration(RequestPolicy? Policy = null, string? PolicyName = null, bool IsExempt = false, string? Message = null)
{
    public static string PerMinute(int count) => string.Create(CultureInfo.InvariantCulture, $"{count}/minute");

    public static RequestPolicy PerUser(string rules) => new(rules) { PerUser = true };

    /// <summary>
    /// The nearest one. Later metadata is nearer, except that a convention on all controllers comes after their attributes.
    /// </summary>
    public static Declaration? Of(Endpoint endpoint) => endpoint.Metadata.GetMetadata<RateLimitingAttribute>() switch
    {
        null => endpoint.Metadata.GetMetadata<Declaration>(),
        { Rules: string rules, Policy: null, Exempt: false } it => new(PerUser(rules), Message: it.Message),
        { Rules: null, Policy: string name, Exempt: false } it => new(PolicyName: name, Message: it.Message),
        { Rules: null, Policy: null, Exempt: true } => new(IsExempt: true),
        _ => throw new ConfigException("[RateLimiting] takes exactly one of a count, rules, Policy and Exempt"),
    };
}
