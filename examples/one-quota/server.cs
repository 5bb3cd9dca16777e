using Sluicegate.AspNetCore;

WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
builder.Services.AddSluicegate(options => options.Global = new()
{
    Limits = { new() { Name = "quota", Rules = "10/day" } },
    Key = context => context.Request.Headers["X-User"],
});

WebApplication app = builder.Build();
app.UseSluicegate();
app.MapGet("/", () => "Hello from ASP.NET.\n");
app.Run($"http://127.0.0.1:{builder.Configuration["PORT"]}");
