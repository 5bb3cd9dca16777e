namespace Sluicegate.Http;

/// <summary>A request was not sent, because it had no room within the handler's time-out, or can never have any.</summary>
public sealed class LimitExceededException : HttpRequestException
{
    /// <summary>Makes an exception with the default message.</summary>
    public LimitExceededException() { }

    /// <summary>Makes an exception with a message.</summary>
    public LimitExceededException(string? message) : base(message) { }

    /// <summary>Makes an exception with a message and a cause.</summary>
    public LimitExceededException(string? message, Exception? innerException) : base(message, innerException) { }

    /// <summary>The name of the limiter that refused.</summary>
    public string Limiter { get; init; } = "";

    /// <summary>Why.</summary>
    public Reason Reason { get; init; }

    /// <summary>Null for an in-flight limit, and when no wait helps.</summary>
    public TimeSpan? RetryAfter { get; init; }
}
