using System.Collections.Concurrent;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>The process's few warnings about its stores, such as an outage's start and end. None holds a password.</summary>
public static class StoreLog
{
    private static readonly ConcurrentQueue<string> s_lines = new();
    private static readonly object s_writing = new();
    private static volatile bool s_isConnected;

    /// <summary>
    /// Raised for each line, in order, on the thread pool or as the process exits. A line goes to
    /// <see cref="Console.Error"/> if there is no handler, or one throws. One about a failure that needs attention
    /// begins with <c>error: </c>.
    /// </summary>
    /// <example><c>StoreLog.Warning += line => logger.LogWarning("{Line}", line);</c></example>
    [SuppressMessage("Design", "CA1003", Justification = "There is no sender, and a line is all that there is to say.")]
    public static event Action<string>? Warning;

    /// <summary>Takes the library's lines from now on. Threads that race here do no harm.</summary>
    internal static unsafe void Connect()
    {
        if (!s_isConnected)
        {
            Native.LogRedirect(&Take, 0);

            // The pool's threads don't outlive Main. The wait is bounded, because a handler may be what is exiting.
            AppDomain.CurrentDomain.ProcessExit += static (_, _) => Flush(TimeSpan.FromSeconds(1));
            s_isConnected = true;
        }
    }

    // This may be the library's thread, which neither a handler nor a full pipe may hold up.
    [UnmanagedCallersOnly]
    private static void Take(nint context, nint line)
    {
        s_lines.Enqueue(Marshal.PtrToStringUTF8(line)!);
        ThreadPool.UnsafeQueueUserWorkItem(static _ => Flush(Timeout.InfiniteTimeSpan), null);
    }

    private static void Flush(TimeSpan timeout)
    {
        if (!Monitor.TryEnter(s_writing, timeout))
        {
            return;
        }

        try
        {
            while (s_lines.TryDequeue(out string? line))
            {
                Write(line);
            }
        }
        finally
        {
            Monitor.Exit(s_writing);
        }
    }

    private static void Write(string line)
    {
        Delegate[] handlers = Warning?.GetInvocationList() ?? [];
        bool isMissed = handlers.Length == 0;
        foreach (Delegate handler in handlers)
        {
            isMissed |= !TryWrite((Action<string>)handler, line);
        }

        if (isMissed)
        {
            TryWrite(Console.Error.WriteLine, $"sluicegate: {line}");
        }
    }

    [SuppressMessage("Design", "CA1031", Justification = "On the thread pool, an exception would end the process.")]
    private static bool TryWrite(Action<string> write, string line)
    {
        try
        {
            write(line);
            return true;
        }
        catch (Exception)
        {
            return false;
        }
    }
}
