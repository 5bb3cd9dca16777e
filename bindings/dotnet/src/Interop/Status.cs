using System.Diagnostics;
using System.Diagnostics.CodeAnalysis;

namespace Sluicegate.Interop;

/// <summary>Turns the library's failures into exceptions.</summary>
[StackTraceHidden]
internal static class Status
{
    /// <summary>The error is read, and freed, only if the status is a failure.</summary>
    public static void Check(int status, nint error)
    {
        if (status != Native.Ok)
        {
            Throw(status, error);
        }
    }

    public static Exception Error(int status, string message) => status switch
    {
        Native.ConfigError => new ConfigException(message),
        Native.StoreError => new StoreException(message),
        Native.HandleError => new ObjectDisposedException(null, message),
        _ => new InvalidOperationException(message),
    };

    [DoesNotReturn]
    private static void Throw(int status, nint error) => throw Error(status, NativeText.TakeString(error));
}
