namespace Sluicegate.Interop;

/// <summary>The library's durations and times.</summary>
internal static class Microseconds
{
    /// <summary>To the nearest microsecond, except that a negative duration stays negative, to be refused.</summary>
    public static long From(TimeSpan duration)
    {
        (long whole, long ticks) = Math.DivRem(duration.Ticks, TimeSpan.TicksPerMicrosecond);
        return whole + (ticks < 0 ? -1 : ticks * 2 / TimeSpan.TicksPerMicrosecond);
    }

    public static long FromTimeout(TimeSpan? timeout) => FromBound(timeout) ?? Native.MaxWait;

    /// <summary>Null for each of .NET's ways to say that there is no bound.</summary>
    public static long? FromBound(TimeSpan? bound) =>
        bound is TimeSpan some && some != Timeout.InfiniteTimeSpan && some != TimeSpan.MaxValue ? From(some) : null;

    public static TimeSpan ToTimeSpan(long microseconds) => new(microseconds * TimeSpan.TicksPerMicrosecond);

    public static DateTimeOffset ToTime(long microseconds) => DateTimeOffset.UnixEpoch + ToTimeSpan(microseconds);
}
