using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;
using System.Text;

namespace Sluicegate.Interop;

/// <summary>All that middleware does with a request, apart from the framework.</summary>
[SuppressMessage("Design", "CA1001", Justification = "A gate is only settings, and goes when it is collected.")]
internal sealed class Gate
{
    private readonly GateHandle _handle;

    /// <summary>Null is each setting's default.</summary>
    public Gate(string? trustedProxies = null, string? count = null, string? headers = null, string? message = null)
    {
        string?[] settings = [Setting.Optional("the trusted proxies", trustedProxies), count, headers, Setting.Optional("the message", message)];
        nint[] texts = Array.ConvertAll(settings, Marshal.StringToCoTaskMemUTF8);
        try
        {
            Status.Check(Native.GateNew(new NativeGateOptions(texts[0], texts[1], texts[2], texts[3]), out _handle, out nint error), error);
        }
        finally
        {
            Array.ForEach(texts, Marshal.FreeCoTaskMem);
        }
    }

    private unsafe delegate T Use<T>(nint gate, NativeRequest* request);

    /// <summary>A reason's name in every language, such as <c>too_large</c>.</summary>
    public static string NameOf(Reason reason) => Marshal.PtrToStringUTF8(Native.ReasonName((uint)reason))!;

    /// <summary>On a remote store this waits for the network.</summary>
    public unsafe Admission Admit(Visit visit) => Send(visit, static (gate, request) =>
    {
        var decision = new NativeDecision();
        var admission = new NativeAdmission(&decision);
        Status.Check(Native.GateAdmit(gate, request, &admission, out nint error), error);
        return new Admission(admission);
    });

    /// <summary>It takes no token: the store's time-out bounds it, and its answer may hold slots.</summary>
    public async ValueTask<Admission> AdmitAsync(Visit visit) =>
        visit.IsRemote ? (await Start(visit).ConfigureAwait(false)).Checked().Admission : Admit(visit);

    private unsafe Task<Reply> Start(Visit visit) =>
        Send(visit, static (gate, request) => Flight.Start(new NativeCall(Operation.Admit) { Handle = gate, Request = request }));

    /// <summary>The request goes to the library in one unmanaged block, with its texts behind its parts.</summary>
    private unsafe T Send<T>(Visit visit, Use<T> use)
    {
        List<Part> parts = visit.Parts;
        int room = checked(Room(visit.Peer) + Room(visit.ForwardedFor) + Room(visit.Route) + parts.Sum(static part => part.Key?.Room ?? 0));
        var block = (NativePart*)NativeMemory.Alloc((nuint)((parts.Count * sizeof(NativePart)) + (long)room));
        byte* next = (byte*)(block + parts.Count);
        try
        {
            for (int i = 0; i < parts.Count; i++)
            {
                Part part = parts[i];
                NativeBytes key = part.Key is Key some && some.TryWrite(new Span<byte>(next, room), out int length) ? Take(length) : default;
                block[i] = new NativePart(part.PerRoute, part.Limiter.DangerousGetHandle(), key, part.Cost);
            }

            var request = new NativeRequest(Write(visit.Peer), Write(visit.ForwardedFor), Write(visit.Route), block, (nuint)parts.Count);
            return use(_handle.DangerousGetHandle(), &request);
        }
        finally
        {
            NativeMemory.Free(block);

            // The block held bare handles, which a finalizer must not close during the call.
            GC.KeepAlive(parts);
            GC.KeepAlive(_handle);
        }

        static int Room(string? text) => Encoding.UTF8.GetByteCount(text.AsSpan());

        NativeBytes Write(string? text) => Take(Encoding.UTF8.GetBytes(text, new Span<byte>(next, room)));

        NativeBytes Take(int length)
        {
            var taken = new NativeBytes(next, (nuint)length);
            next += length;
            room -= length;
            return taken;
        }
    }
}
