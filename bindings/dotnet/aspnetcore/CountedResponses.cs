namespace Sluicegate.AspNetCore;

/// <summary>Which responses count. A request counts from its start, and is refunded if its response turns out not to.</summary>
public enum CountedResponses
{
    /// <summary>Every one.</summary>
    All,

    /// <summary>Exceptions, and those with a status of 400 or more but for 429: a request that another limit has refused was never tried.</summary>
    Failed,

    /// <summary>Those with a status below 400.</summary>
    Successful,
}
