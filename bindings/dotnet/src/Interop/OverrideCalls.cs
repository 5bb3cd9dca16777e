using System.Runtime.InteropServices;

namespace Sluicegate.Interop;

/// <summary>The overrides of a limiter of either kind. The async forms serve a local store too.</summary>
/// <param name="limiter">Gives the handle. It is a function so that an async form's task carries a disposed limiter's exception.</param>
internal readonly struct OverrideCalls(Func<SafeHandle> limiter)
{
    private unsafe delegate T Use<T>(nint limiter, NativeOverride* setting);

    public unsafe void Set(OverrideTarget target, string limit, TimeSpan? duration, string? note) =>
        Send(target, limit, duration, note, static (limiter, setting) =>
        {
            Status.Check(Native.OverrideSet(limiter, in *setting, out nint error), error);
            return true;
        });

    public unsafe bool Remove(OverrideTarget target) => Send(target, "", null, null, static (limiter, setting) =>
    {
        Status.Check(Native.OverrideRemove(limiter, in *setting, out uint found, out nint error), error);
        return found != 0;
    });

    public IReadOnlyList<LimitOverride> List()
    {
        SafeHandle handle = limiter();
        Status.Check(Native.OverrideList(handle.DangerousGetHandle(), out nint json, out nint error), error);
        GC.KeepAlive(handle);
        return Report.Take(json, LimitOverride.ReadAll);
    }

    public async ValueTask SetAsync(OverrideTarget target, string limit, TimeSpan? duration, string? note, CancellationToken cancellationToken) =>
        await RemoteCall.Send(this, calls => calls.Start(Operation.SetOverride, target, limit, duration, note), cancellationToken).ConfigureAwait(false);

    public async ValueTask<bool> RemoveAsync(OverrideTarget target, CancellationToken cancellationToken) =>
        (await RemoteCall.Send(this, calls => calls.Start(Operation.RemoveOverride, target, "", null, null), cancellationToken).ConfigureAwait(false)).Number != 0;

    public async ValueTask<IReadOnlyList<LimitOverride>> ListAsync(CancellationToken cancellationToken)
    {
        Reply reply = await RemoteCall.Send(
            limiter, static limiter => AsyncCall.Start(Operation.Overrides, limiter()), cancellationToken).ConfigureAwait(false);
        return Report.Read(reply.Text, LimitOverride.ReadAll);
    }

    private static string NameOf(OverrideKind kind) => kind switch
    {
        OverrideKind.Key => "key",
        OverrideKind.Network => "network",
        OverrideKind.Prefix => "prefix",
        _ => "all",
    };

    private unsafe Task<Reply> Start(Operation operation, OverrideTarget target, string limit, TimeSpan? duration, string? note) =>
        Send(target, limit, duration, note, (limiter, setting) =>
            AsyncCall.Start(new NativeCall { Operation = (uint)operation, Handle = limiter, Setting = setting }));

    private unsafe T Send<T>(OverrideTarget target, string limit, TimeSpan? duration, string? note, Use<T> use)
    {
        SafeHandle handle = limiter();
        byte[] pattern = (target ?? throw ConfigException.Null("the target")).Pattern.ToArray();
        long? bound = Microseconds.FromBound(duration);
        long microseconds = bound.GetValueOrDefault();
        string?[] settings = [NameOf(target.Kind), Setting.Required("the limit", limit), Setting.Optional("the note", note)];
        nint[] texts = Array.ConvertAll(settings, Marshal.StringToCoTaskMemUTF8);
        try
        {
            // Unlike the array itself, this gives a pointer for an empty pattern too.
            fixed (byte* first = &MemoryMarshal.GetArrayDataReference(pattern))
            {
                var setting = new NativeOverride
                {
                    Kind = texts[0],
                    Pattern = (nint)first,
                    PatternLength = (nuint)pattern.Length,
                    Limit = texts[1],
                    Duration = bound is null ? null : &microseconds,
                    Note = texts[2],
                };
                return use(handle.DangerousGetHandle(), &setting);
            }
        }
        finally
        {
            Array.ForEach(texts, Marshal.FreeCoTaskMem);
            GC.KeepAlive(handle);
        }
    }
}
