using Sluicegate.AspNetCore;

WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
builder.Services.AddControllers();
builder.Services.AddHealthChecks().AddSluicegate();
builder.Services.AddSluicegate(options =>
{
    options.Store = builder.Configuration["SLUICEGATE_STORE"] ?? "redis://localhost";
    options.Global = new("1000/hour");
});

WebApplication app = builder.Build();
app.UseSluicegate();
app.MapControllers();
app.MapHealthChecks("/health").DisableSluicegate();
app.Run($"http://127.0.0.1:{builder.Configuration["PORT"] ?? "8000"}");
