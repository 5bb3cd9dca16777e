namespace Sluicegate.AspNetCore;

/// <summary>Which response headers the middleware sends.</summary>
public enum RateLimitHeaders
{
    /// <inheritdoc cref="HeaderStyle.Ietf"/>
    Ietf,

    /// <inheritdoc cref="HeaderStyle.Legacy"/>
    Legacy,

    /// <inheritdoc cref="HeaderStyle.Both"/>
    Both,

    /// <summary>Only a refusal's <c>Retry-After</c>.</summary>
    None,
}
