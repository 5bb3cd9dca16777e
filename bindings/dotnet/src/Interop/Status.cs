using System.Diagnostics;
using System.Diagnostics.CodeAnalysis;

namespace Sluicegate.Interop;

/// <summary>Turns the library's failures into exceptions.</summary>
[StackTraceHidden]
internal static class Status
{
    public const int Ok = 0;
    public const int Pending = 5;

    private const int ConfigError = 1;
    private const int StoreError = 2;
    private const int HandleError = 3;

    /// <summary>The error is read, and freed, only if the status is a failure.</summary>
    public static void Check(int status, nint error)
    {
        if (status != Ok)
        {
            Throw(status, error);
        }
    }

    public static Exception Error(int status, string message) => status switch
    {
        ConfigError => new ConfigException(message),
        StoreError => new StoreException(message),
        HandleError => new ObjectDisposedException(null, message),
        _ => new InvalidOperationException(message),
    };

    [DoesNotReturn]
    private static void Throw(int status, nint error) => throw Error(status, NativeText.TakeString(error));
}
