using System.Diagnostics.CodeAnalysis;

namespace Sluicegate.Interop;

/// <summary>The one async path. Local stores answer at once, so its tasks are complete when they are returned.</summary>
internal static class AsyncCall
{
    [SuppressMessage("Design", "CA1031", Justification = "The task carries the exception.")]
    public static ValueTask<TResult> Start<TCall, TResult>(in TCall call, Func<TCall, TResult> run, CancellationToken cancellationToken)
    {
        if (cancellationToken.IsCancellationRequested)
        {
            return ValueTask.FromCanceled<TResult>(cancellationToken);
        }

        try
        {
            return new ValueTask<TResult>(run(call));
        }
        catch (Exception error)
        {
            return ValueTask.FromException<TResult>(error);
        }
    }

    public static async ValueTask Start<TCall>(TCall call, Action<TCall> run, CancellationToken cancellationToken) =>
        await Start((call, run), static action => Perform(action), cancellationToken).ConfigureAwait(false);

    private static bool Perform<TCall>((TCall Call, Action<TCall> Run) action)
    {
        action.Run(action.Call);
        return true;
    }
}
