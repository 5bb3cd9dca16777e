namespace Sluicegate.AspNetCore;

/// <summary>How a limit counts. What a limit leaves null comes from its policy, and then from the options.</summary>
public abstract class LimitSettings
{
    private protected LimitSettings() { }

    /// <summary>Gives the request's key, or null for the user's (with <see cref="PerUser"/>) or else the client's.</summary>
    public Func<HttpContext, string?>? Key { get; set; }

    /// <summary>In place of <see cref="Key"/>.</summary>
    public Func<HttpContext, ValueTask<string?>>? KeyAsync { get; set; }

    /// <summary>What each request costs; 1 by default.</summary>
    public long? Cost { get; set; }

    /// <summary>In place of <see cref="Cost"/>.</summary>
    public Func<HttpContext, long>? CostOf { get; set; }

    /// <summary>In place of <see cref="Cost"/>.</summary>
    public Func<HttpContext, ValueTask<long>>? CostOfAsync { get; set; }

    /// <summary>Counts an authenticated request for its user, under <c>user:ID</c>, and not for its address.</summary>
    /// <remarks>
    /// The id is the <c>NameIdentifier</c> or <c>sub</c> claim. Without either, the key is <c>name:NAME</c>.
    /// </remarks>
    public bool? PerUser { get; set; }

    /// <summary>Counts each route's template apart. Methods count together.</summary>
    public bool? PerRoute { get; set; }

    /// <summary>Counts as usual, but refuses nothing. A limiter that you made keeps its own setting.</summary>
    public bool? Shadow { get; set; }

    /// <summary>The failure policy, in place of the store's. A limiter that you made keeps its own.</summary>
    public OnError? OnError { get; set; }
}
