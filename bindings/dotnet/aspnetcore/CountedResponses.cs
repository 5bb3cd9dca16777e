namespace Sluicegate.AspNetCore;

/// <summary>Which responses count. A request counts from its start, and is refunded if its response turns out not to.</summary>
public enum CountedResponses
{
    /// <summary>Every one.</summary>
    All,

    /// <summary>Those with a status of 400 or more, and exceptions.</summary>
    Failed,

    /// <summary>The others.</summary>
    Successful,
}
