namespace Sluicegate;

/// <summary>Which response headers describe a limit.</summary>
public enum HeaderStyle
{
    /// <summary><c>RateLimit-Policy</c> and <c>RateLimit</c>.</summary>
    Ietf,

    /// <summary><c>X-RateLimit-Limit</c>, <c>X-RateLimit-Remaining</c> and <c>X-RateLimit-Reset</c>.</summary>
    Legacy,

    /// <summary>All of them.</summary>
    Both,
}
