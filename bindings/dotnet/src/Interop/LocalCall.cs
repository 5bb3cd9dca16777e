using System.Diagnostics.CodeAnalysis;

namespace Sluicegate.Interop;

/// <summary>The async forms on a local store: the sync call, in a task that is complete when it is returned.</summary>
[SuppressMessage("Design", "CA1031", Justification = "The task carries the exception.")]
internal static class LocalCall
{
    public static ValueTask<TResult> Run<TCall, TResult>(in TCall call, Func<TCall, TResult> run, CancellationToken cancellationToken)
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

    public static async ValueTask Run<TCall>(TCall call, Action<TCall> run, CancellationToken cancellationToken) =>
        await Run((call, run), static action => Perform(action), cancellationToken).ConfigureAwait(false);

    /// <summary>A span can't be a type's argument, and a copy of it would be an allocation.</summary>
    public static ValueTask<Decision> ConsumeAll(ReadOnlySpan<LimitItem> items, CancellationToken cancellationToken)
    {
        if (cancellationToken.IsCancellationRequested)
        {
            return ValueTask.FromCanceled<Decision>(cancellationToken);
        }

        try
        {
            return new ValueTask<Decision>(NativeItems.Consume(items));
        }
        catch (Exception error)
        {
            return ValueTask.FromException<Decision>(error);
        }
    }

    private static bool Perform<TCall>((TCall Call, Action<TCall> Run) action)
    {
        action.Run(action.Call);
        return true;
    }
}
