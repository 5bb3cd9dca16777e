using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]
[assembly: DefaultDllImportSearchPaths(DllImportSearchPath.SafeDirectories)]

namespace Sluicegate.Interop;

/// <summary>The functions of include/sluicegate.h.</summary>
internal static unsafe partial class Native
{
    static Native() => NativeLibrary.SetDllImportResolver(typeof(Native).Assembly, Loader.Resolve);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_open", StringMarshalling = StringMarshalling.Utf8)]
    public static partial int StoreOpen(string url, out StoreHandle store, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_open_default", StringMarshalling = StringMarshalling.Utf8)]
    public static partial int StoreOpenDefault(string? variable, out StoreHandle store, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_is_remote")]
    public static partial int StoreIsRemote(StoreHandle store, out uint isRemote, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_free")]
    public static partial void StoreFree(nint store);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_url")]
    public static partial int StoreUrl(StoreHandle store, out nint url, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_ping")]
    public static partial int StorePing(StoreHandle store, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_stats")]
    public static partial int StoreStats(StoreHandle store, out nint json, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_inspect", StringMarshalling = StringMarshalling.Utf8)]
    public static partial int StoreInspect(
        StoreHandle store, string name, ReadOnlySpan<byte> key, nuint keyLength, out nint json, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_advance")]
    public static partial int StoreAdvance(StoreHandle store, long duration, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_store_set_time")]
    public static partial int StoreSetTime(StoreHandle store, long time, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_new", StringMarshalling = StringMarshalling.Utf8)]
    public static partial int LimiterNew(
        string name, string rules, StoreHandle store, in NativeLimiterOptions options, out LimiterHandle limiter, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_free")]
    public static partial void LimiterFree(nint limiter);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_rules")]
    public static partial int LimiterRules(LimiterHandle limiter, out nint json, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_consume")]
    public static partial int LimiterConsume(
        nint limiter, byte* key, nuint keyLength, long cost, NativeDecision* decision, nint* error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_peek")]
    public static partial int LimiterPeek(
        nint limiter, byte* key, nuint keyLength, long cost, NativeDecision* decision, nint* error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_reserve")]
    public static partial int LimiterReserve(
        nint limiter, byte* key, nuint keyLength, long cost, long maxWait, NativeDecision* decision, nint* error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_charge")]
    public static partial int LimiterCharge(
        nint limiter, byte* key, nuint keyLength, long cost, NativeDecision* decision, nint* error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_refund")]
    public static partial int LimiterRefund(nint limiter, byte* key, nuint keyLength, long cost, long* at, nint* error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_block")]
    public static partial int LimiterBlock(nint limiter, byte* key, nuint keyLength, long duration, nint* error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_reset")]
    public static partial int LimiterReset(nint limiter, byte* key, nuint keyLength, nint* error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_usage")]
    public static partial int LimiterUsage(
        LimiterHandle limiter, ReadOnlySpan<byte> key, nuint keyLength, out nint json, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_limiter_keys")]
    public static partial int LimiterKeys(LimiterHandle limiter, uint blocked, out KeysHandle keys, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_keys_next")]
    public static partial int KeysNext(KeysHandle keys, out nint key, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_keys_free")]
    public static partial void KeysFree(nint keys);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_items_consume")]
    public static partial int ItemsConsume(NativeItem* items, nuint count, ref NativeDecision decision, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_waiter_new")]
    public static partial int WaiterNew(
        NativeItem* items, nuint count, long timeout, out WaiterHandle waiter, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_waiter_step")]
    public static partial int WaiterStep(
        WaiterHandle waiter, out long sleep, ref NativeDecision decision, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_waiter_free")]
    public static partial void WaiterFree(nint waiter);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_in_flight_limiter_new", StringMarshalling = StringMarshalling.Utf8)]
    public static partial int InFlightLimiterNew(
        string name, long limit, StoreHandle store, in NativeInFlightOptions options, out InFlightLimiterHandle limiter, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_in_flight_limiter_free")]
    public static partial void InFlightLimiterFree(nint limiter);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_acquirer_new")]
    public static partial int AcquirerNew(
        InFlightLimiterHandle limiter, ReadOnlySpan<byte> key, nuint keyLength, long timeout, out AcquirerHandle acquirer, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_acquirer_step")]
    public static partial int AcquirerStep(AcquirerHandle acquirer, out long sleep, ref NativeGrant grant, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_acquirer_free")]
    public static partial void AcquirerFree(nint acquirer);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_lease_renew")]
    public static partial int LeaseRenew(nint lease, out uint isLive, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_lease_release")]
    public static partial int LeaseRelease(nint lease, out long count, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_lease_free")]
    public static partial void LeaseFree(nint lease);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_gate_new")]
    public static partial int GateNew(in NativeGateOptions options, out GateHandle gate, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_gate_free")]
    public static partial void GateFree(nint gate);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_gate_admit")]
    public static partial int GateAdmit(nint gate, NativeRequest* request, NativeAdmission* admission, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_pass_free")]
    public static partial void PassFree(nint pass);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_reason_name")]
    public static partial nint ReasonName(uint reason);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_call_start")]
    public static partial int CallStart(
        NativeCall* call, delegate* unmanaged<nint, int, NativeReply*, nint, void> callback, nint context, NativeReply* reply, nint* error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_log_redirect")]
    public static partial void LogRedirect(delegate* unmanaged<nint, nint, void> callback, nint context);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_decision_headers", StringMarshalling = StringMarshalling.Utf8)]
    public static partial int DecisionHeaders(
        in NativeDecision decision, LimiterHandle limiter, string style, out nint headers, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_client_key", StringMarshalling = StringMarshalling.Utf8)]
    public static partial int ClientKey(
        ReadOnlySpan<byte> peer, nuint peerLength, ReadOnlySpan<byte> forwardedFor, nuint forwardedForLength,
        string? trustedProxies, out nint key, out nint error);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_text_data")]
    public static partial byte* TextData(nint text);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_text_length")]
    public static partial nuint TextLength(nint text);

    [LibraryImport(Loader.Library, EntryPoint = "sluicegate_text_free")]
    public static partial void TextFree(nint text);
}
