using Microsoft.AspNetCore.Diagnostics;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>The requests that limits let by.</summary>
internal static class Uncounted
{
    public static bool IsPreflight(HttpRequest request) =>
        HttpMethods.IsOptions(request.Method)
        && Gate.IsPreflight(string.Join('\n', request.Headers.Select(static header => $"{header.Key}: {header.Value}")));

    /// <summary>Whether it is from <c>MapStaticAssets</c>, whose types .NET 8 doesn't have.</summary>
    public static bool IsStaticAsset(Endpoint? endpoint) =>
        endpoint?.Metadata.Any(static item => item.GetType().FullName == "Microsoft.AspNetCore.StaticAssets.StaticAssetDescriptor") ?? false;

    /// <summary>Whether the exception handler or the status-code pages are running the request again.</summary>
    public static bool IsForErrorPage(HttpContext context) =>
        context.Features.Get<IExceptionHandlerFeature>() is not null || context.Features.Get<IStatusCodeReExecuteFeature>() is not null;

    /// <summary>Whether it is for an error page, and has met its limits already.</summary>
    public static bool IsRerun(HttpContext context) => context.Features.Get<RequestState>() is not null && IsForErrorPage(context);
}
