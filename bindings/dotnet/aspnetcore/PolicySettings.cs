namespace Sluicegate.AspNetCore;

/// <summary>How a policy treats a request. What a policy leaves null comes from the options.</summary>
public abstract class PolicySettings : LimitSettings
{
    private protected PolicySettings() { }

    /// <summary>Lets a request by, uncounted, if it gives true.</summary>
    public Func<HttpContext, bool>? Skip { get; set; }

    /// <summary>In place of <see cref="Skip"/>.</summary>
    public Func<HttpContext, ValueTask<bool>>? SkipAsync { get; set; }

    /// <summary>Which responses count; all by default.</summary>
    public CountedResponses? Count { get; set; }

    /// <summary>In place of <see cref="Count"/>: gives true if the response counts. An exception always counts.</summary>
    /// <remarks>
    /// It is not asked about a request that has been marked. If it throws, that is logged and the request counts.
    /// </remarks>
    public Func<HttpContext, bool>? CountIf { get; set; }

    /// <summary>In place of <see cref="CountIf"/>.</summary>
    public Func<HttpContext, ValueTask<bool>>? CountIfAsync { get; set; }

    /// <summary>
    /// Whose <c>X-Forwarded-For</c> is believed, such as <c>10.0.0.0/8, ::1</c>. By default the client is the one that
    /// <c>UseForwardedHeaders</c> has found, or else the peer.
    /// </summary>
    /// <remarks>
    /// If the framework's setting believes any address and has no <c>ForwardLimit</c> up to 9, the client is the nearest hop,
    /// because a client can forge the others. The same holds if trimming hides that setting, which is read by reflection.
    /// <c>AddSluicegate</c> takes quotes out of <c>X-Forwarded-For</c>, because an open one makes the framework believe the
    /// client's own entry.
    /// </remarks>
    public string? TrustedProxies { get; set; }

    /// <summary>How many proxies every request passes, where their addresses aren't known. It adds to <see cref="TrustedProxies"/>.</summary>
    public int? ProxyCount { get; set; }

    /// <summary>Which headers are sent; the IETF's by default.</summary>
    public RateLimitHeaders? Headers { get; set; }

    /// <summary>The <c>detail</c> of a refusal.</summary>
    public string? Message { get; set; }

    /// <summary>Answers a refused request. The status is already set, and the headers are still added.</summary>
    public Func<HttpContext, Refusal, Task>? OnRefused { get; set; }
}
