using System.Runtime.InteropServices;

namespace Sluicegate.Interop;

/// <summary>The one way into <c>sluicegate_call_start</c>. The library copies the arguments, and keeps what they name alive.</summary>
internal static unsafe class AsyncCall
{
    public static Task<Reply> Start(
        Operation operation, SafeHandle handle, Key? key = null, long cost = 0, long duration = 0, long? at = null, string? name = null)
    {
        byte[] bytes = key?.ToArray() ?? [];
        long time = at.GetValueOrDefault();
        nint nativeName = Marshal.StringToCoTaskMemUTF8(name);
        try
        {
            // Unlike the array itself, this gives a pointer for an empty key too.
            fixed (byte* first = &MemoryMarshal.GetArrayDataReference(bytes))
            {
                return Start(new NativeCall
                {
                    Operation = (uint)operation,
                    Handle = handle.DangerousGetHandle(),
                    Key = (nint)first,
                    KeyLength = (nuint)bytes.Length,
                    Cost = cost,
                    Duration = duration,
                    At = at is null ? null : &time,
                    Name = nativeName,
                });
            }
        }
        finally
        {
            Marshal.FreeCoTaskMem(nativeName);
            GC.KeepAlive(handle);
        }
    }

    public static Task<Reply> Start(NativeCall call)
    {
        // A continuation on the library's thread would hold up every other call to that server.
        var source = new TaskCompletionSource<Reply>(TaskCreationOptions.RunContinuationsAsynchronously);
        var decision = new NativeDecision();
        var grant = new NativeGrant();
        var admission = new NativeAdmission { Decision = &decision };
        var reply = new NativeReply { Decision = &decision, Grant = &grant, Admission = &admission };
        nint error = 0;
        nint context = GCHandle.ToIntPtr(GCHandle.Alloc(source));
        int status = Native.CallStart(&call, &CallBack, context, &reply, &error);
        if (status != Native.Pending)
        {
            Complete(context, status, &reply, error);
        }

        return source.Task;
    }

    [UnmanagedCallersOnly]
    private static void CallBack(nint context, int status, NativeReply* reply, nint error) => Complete(context, status, reply, error);

    private static void Complete(nint context, int status, NativeReply* reply, nint error)
    {
        var root = GCHandle.FromIntPtr(context);
        var source = (TaskCompletionSource<Reply>)root.Target!;
        root.Free();
        try
        {
            source.SetResult(new Reply(status, reply, error));
        }
        catch (OutOfMemoryException failure)
        {
            // No exception may reach the library.
            source.TrySetException(failure);
        }
    }
}
