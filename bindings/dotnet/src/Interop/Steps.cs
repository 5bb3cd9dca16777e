using System.Runtime.InteropServices;

namespace Sluicegate.Interop;

/// <summary>Steps any of the library's waits, and has the library pause between the steps.</summary>
internal static class Steps
{
    private static readonly TimeSpan s_undoTimeout = TimeSpan.FromSeconds(1);

    /// <summary>Returns when another step is due.</summary>
    public static void Pause(SafeHandle wait, CancellationToken cancellationToken)
    {
        using (cancellationToken.UnsafeRegister(static wait => Wake((SafeHandle)wait!), wait))
        {
            Status.Check(Native.WaitPause(wait.DangerousGetHandle(), Native.MaxWait, out nint error), error);
        }

        GC.KeepAlive(wait);
        cancellationToken.ThrowIfCancellationRequested();
    }

    /// <summary>Gives the reply that ends the wait. On a local store each step is answered at once.</summary>
    /// <param name="wait">What is waited for.</param>
    /// <param name="step">The operation that steps it.</param>
    /// <param name="undo">Gives back whatever a cancelled or failed wait took. It gets the last reply, which may have ended the wait.</param>
    /// <param name="cancellationToken">Ends the wait. The undoing is waited for a little, and then goes on unwatched.</param>
    public static async ValueTask<Reply> FinishAsync(SafeHandle wait, Operation step, Func<Reply, Task> undo, CancellationToken cancellationToken)
    {
        Task<Reply> call = AsyncCall.Start(step, wait);
        try
        {
            Reply reply;
            while ((reply = (await call.WaitAsync(cancellationToken).ConfigureAwait(false)).Checked()).Sleep != 0)
            {
                call = AsyncCall.Start(Operation.Pause, wait);
                (await call.WaitAsync(cancellationToken).ConfigureAwait(false)).Checked();
                cancellationToken.ThrowIfCancellationRequested();
                call = AsyncCall.Start(step, wait);
            }

            return reply;
        }
        catch
        {
            Wake(wait);
            await Undo().WaitAsync(s_undoTimeout, CancellationToken.None).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            throw;
        }

        async Task Undo() => await undo(await call.ConfigureAwait(false)).ConfigureAwait(false);
    }

    private static void Wake(SafeHandle wait) => Native.WaitWake(wait.DangerousGetHandle());
}
