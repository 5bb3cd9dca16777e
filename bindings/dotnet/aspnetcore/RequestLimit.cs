namespace Sluicegate.AspNetCore;

/// <summary>One limit on a request. Set one of <see cref="Rules"/>, <see cref="InFlight"/>, <see cref="Limiter"/> and <see cref="Choose"/>.</summary>
public sealed class RequestLimit : LimitSettings
{
    /// <summary>Rule text, such as <c>10/s; 1000/day</c>.</summary>
    public string? Rules { get; set; }

    /// <summary>How many requests a key may have in progress.</summary>
    public long? InFlight { get; set; }

    /// <summary>
    /// The limiter's name, for <see cref="Rules"/> or <see cref="InFlight"/>. Every limiter of that name on the store counts
    /// with it. By default the name is this application's alone.
    /// </summary>
    public string? Name { get; set; }

    /// <summary>A limiter that you made, and will dispose.</summary>
    public AnyLimiter? Limiter { get; set; }

    /// <summary>Gives each request's limiter, or null for none.</summary>
    public Func<HttpContext, AnyLimiter?>? Choose { get; set; }

    /// <summary>In place of <see cref="Choose"/>.</summary>
    public Func<HttpContext, ValueTask<AnyLimiter?>>? ChooseAsync { get; set; }
}
