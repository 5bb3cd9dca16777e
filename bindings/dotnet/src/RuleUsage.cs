using System.Text.Json;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>How much of one rule a key has used.</summary>
public sealed record RuleUsage
{
    private RuleUsage(JsonElement json)
    {
        Rule = json.String("rule")!;
        Limit = json.Number("limit");
        Used = json.Number("used");
        Remaining = json.Number("remaining");
        ResetAfter = json.Duration("reset_after");
    }

    /// <summary>The rule's text.</summary>
    public string Rule { get; }

    /// <summary>The rule's capacity.</summary>
    public long Limit { get; }

    /// <summary>What is in use, rounded up. A charge or a reservation can take it past the limit.</summary>
    public long Used { get; }

    /// <summary>What is left.</summary>
    public long Remaining { get; }

    /// <summary>The least wait until nothing is in use.</summary>
    public TimeSpan ResetAfter { get; }

    internal static IReadOnlyList<RuleUsage> ReadAll(JsonElement json) => json.List(static usage => new RuleUsage(usage));
}
