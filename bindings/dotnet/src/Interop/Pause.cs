using System.Runtime.CompilerServices;

namespace Sluicegate.Interop;

/// <summary>What a wait does between and after the library's steps, on .NET's timers.</summary>
internal static class Pause
{
    /// <summary>The microseconds after which a sleep ends early.</summary>
    public const long Longest = int.MaxValue * 1000L;

    private static readonly TimeSpan s_undoTimeout = TimeSpan.FromSeconds(1);

    public static void Sleep(long microseconds, CancellationToken cancellationToken)
    {
        // The token's own WaitHandle throws once its source is disposed.
        using var never = new ManualResetEventSlim(false, spinCount: 0);
        never.Wait(Milliseconds(microseconds), cancellationToken);
    }

    public static Task SleepAsync(long microseconds, CancellationToken cancellationToken) =>
        Task.Delay(Milliseconds(microseconds), cancellationToken);

    /// <summary>Waits a little while a cancelled wait gives back what it took, which then goes on unwatched.</summary>
    public static ConfiguredTaskAwaitable ForUndoing(Task undoing) =>
        undoing.WaitAsync(s_undoTimeout).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);

    // A timer holds under 25 days, and waking early does no harm.
    private static int Milliseconds(long microseconds) => (int)Math.Min((microseconds + 999) / 1000, int.MaxValue);
}
