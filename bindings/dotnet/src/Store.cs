using System.Diagnostics.CodeAnalysis;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>Where limiters keep their counts. Safe to share between threads.</summary>
[SuppressMessage("Design", "CA1054", Justification = "Uri would rewrite a store's URL, and can't hold a list of hosts.")]
[SuppressMessage("Design", "CA1056", Justification = "As for the parameter.")]
public sealed class Store : IDisposable
{
    private const string Variable = "SLUICEGATE_STORE";

    private readonly StoreHandle _handle;

    /// <summary>Opens a store. The same URL gives the same counts again, except a <c>memory://</c> with no name.</summary>
    /// <param name="url">
    /// Such as <c>memory://</c>, <c>shared:///run/app/limits</c> or <c>redis://localhost</c>. By default the environment variable
    /// <c>SLUICEGATE_STORE</c>, or else <c>shared://</c>.
    /// </param>
    /// <exception cref="ConfigException">The URL is wrong.</exception>
    /// <exception cref="StoreException">The store's file can't be used.</exception>
    /// <exception cref="DllNotFoundException">The native library can't be loaded.</exception>
    public Store(string? url = null)
    {
        StoreLog.Connect();
        MeterStartUp.Schedule();
        _handle = url is null ? OpenDefault() : Open(url);
        Status.Check(Native.StoreUrl(_handle, out nint text, out nint error), error);
        Url = NativeText.TakeString(text);
        Status.Check(Native.StoreIsRemote(_handle, out uint isRemote, out error), error);
        IsRemote = isRemote != 0;
    }

    /// <summary>The URL, with a shared file's path and without the options, user or password.</summary>
    public string Url { get; }

    internal bool IsRemote { get; }

    internal StoreHandle Handle
    {
        get
        {
            ObjectDisposedException.ThrowIf(_handle.IsClosed, this);
            return _handle;
        }
    }

    /// <summary>Checks that the store answers.</summary>
    /// <exception cref="StoreException">It doesn't.</exception>
    public void Ping() => Status.Check(Native.StorePing(Handle, out nint error), error);

    /// <inheritdoc cref="Ping"/>
    public ValueTask PingAsync(CancellationToken cancellationToken = default) => IsRemote
        ? RemoteCall.Ping(this, cancellationToken)
        : LocalCall.Run(this, static store => store.Ping(), cancellationToken);

    /// <summary>How the store is doing. This never waits for the network.</summary>
    public StoreStats Stats()
    {
        Status.Check(Native.StoreStats(Handle, out nint json, out nint error), error);
        return Report.Take(json, static stats => new StoreStats(stats));
    }

    /// <inheritdoc cref="Stats"/>
    public ValueTask<StoreStats> StatsAsync(CancellationToken cancellationToken = default) =>
        LocalCall.Run(this, static store => store.Stats(), cancellationToken);

    /// <summary>What the store holds for a limiter's name and a key, or null for nothing. Needs no rules.</summary>
    public StoreRecord? Inspect(string name, Key key)
    {
        byte[] bytes = key.ToArray();
        Status.Check(
            Native.StoreInspect(
                Handle, Setting.Required("the name", name), bytes, (nuint)bytes.Length, out nint json, out nint error),
            error);
        return Report.Take(json, StoreRecord.Read);
    }

    /// <inheritdoc cref="Inspect"/>
    public ValueTask<StoreRecord?> InspectAsync(string name, Key key, CancellationToken cancellationToken = default) => IsRemote
        ? RemoteCall.Inspect(this, name, key, cancellationToken)
        : LocalCall.Run((store: this, name, key), static call => call.store.Inspect(call.name, call.key), cancellationToken);

    /// <summary>Moves a <c>clock=manual</c> store's time forward.</summary>
    public void Advance(TimeSpan duration) =>
        Status.Check(Native.StoreAdvance(Handle, Microseconds.From(duration), out nint error), error);

    /// <summary>Sets a <c>clock=manual</c> store's time, in Unix microseconds.</summary>
    public void SetTime(long microseconds) =>
        Status.Check(Native.StoreSetTime(Handle, microseconds, out nint error), error);

    /// <summary>Closes this handle on the store. Its limiters go on working.</summary>
    public void Dispose() => _handle.Dispose();

    /// <summary>The <see cref="Url"/>.</summary>
    public override string ToString() => Url;

    private static StoreHandle Open(string url)
    {
        Status.Check(Native.StoreOpen(Setting.Required("the URL", url), out StoreHandle handle, out nint error), error);
        return handle;
    }

    // Environment.SetEnvironmentVariable changes a copy that the native library can't see.
    private static StoreHandle OpenDefault()
    {
        string? variable = Setting.Optional(Variable, Environment.GetEnvironmentVariable(Variable));
        Status.Check(Native.StoreOpenDefault(variable, out StoreHandle handle, out nint error), error);
        return handle;
    }
}
