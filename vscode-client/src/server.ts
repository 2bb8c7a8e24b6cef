// The server's life: found, installed if need be, started when a graph first calls for it, restarted.
import * as vscode from "vscode";
import { ExecuteCommandRequest, LanguageClient, State } from "vscode-languageclient/node";
import { findServer } from "./discovery";
import { CANDIDATES } from "./documents";
import { PrivateEnvironment } from "./environment";
import { describe, showFailure } from "./messages";
import { ClosedModelProblems } from "./problems";
import { serverOptions } from "./processes";
import { extensions, type Status, StatusChanged, StatusRequest } from "./protocol";

export type Phase = "idle" | "missing" | "starting" | "running" | "stopped";

const SETTLING_MS = 1500;
const NEVER_OFFER = "neverOfferToInstall";

export class Server {
  readonly log = vscode.window.createOutputChannel("opgraph", { log: true });
  phase: Phase = "idle";

  private readonly phaseChanged = new vscode.EventEmitter<Phase>();
  readonly onDidChangePhase = this.phaseChanged.event;

  private readonly shapesChanged = new vscode.EventEmitter<void>();
  /** Shapes may differ though no text does. */
  readonly onDidChangeShapes = this.shapesChanged.event;

  private readonly environment: PrivateEnvironment;
  private readonly problems = new ClosedModelProblems();
  private launch: Promise<LanguageClient | undefined> | undefined;
  private installation: Promise<void> | undefined;
  private offered = false;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.environment = new PrivateEnvironment(context, this.log);
    let timer: NodeJS.Timeout | undefined;
    // The settings editor saves a path while it is being typed.
    const lookAgain = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.phase !== "idle" && void this.restart(), SETTLING_MS);
    };
    context.subscriptions.push(
      this.log,
      this.problems,
      this.phaseChanged,
      this.shapesChanged,
      vscode.workspace.onDidGrantWorkspaceTrust(lookAgain),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("opgraph.server")) {
          lookAgain();
        } else if (change.affectsConfiguration("opgraph")) {
          this.shapesChanged.fire();
        }
      }),
    );
  }

  /** Starts the server if that has not been tried. Undefined if it is not running. */
  async start(): Promise<LanguageClient | undefined> {
    const client = await (this.launch ??= this.connect());
    return client?.state === State.Stopped ? undefined : client;
  }

  /** Like `start`, for when the user is looking at a graph and should hear that the server is missing. */
  async require(): Promise<LanguageClient | undefined> {
    const client = await this.start();
    if (this.phase === "missing" && !this.offered && !this.context.globalState.get(NEVER_OFFER)) {
      this.offered = true;
      void this.offerToInstall();
    }
    return client;
  }

  async running(): Promise<LanguageClient> {
    const client = await this.require();
    if (!client) {
      const remedy = this.phase === "missing" ? "Install Server" : "Restart Server";
      throw new Error(`The opgraph server is not running. Use the command "opgraph: ${remedy}".`);
    }
    return client;
  }

  async status(document: vscode.TextDocument): Promise<Status | null> {
    if (this.phase !== "running" || !vscode.languages.match(CANDIDATES, document)) {
      return null;
    }
    const client = await this.running();
    return client.sendRequest(StatusRequest, { uri: document.uri.toString() }).catch(() => null);
  }

  async execute<Result>(command: string, uri: vscode.Uri, more: object = {}): Promise<Result> {
    const parameters = { command: `opgraph.server.${command}`, arguments: [{ uri: uri.toString(), ...more }] };
    return (await (await this.running()).sendRequest(ExecuteCommandRequest.type, parameters)) as Result;
  }

  async setInput(uri: vscode.Uri, text: string): Promise<void> {
    await this.execute("setInput", uri, { text });
    this.shapesChanged.fire();
  }

  async restart(): Promise<void> {
    this.offered = false;
    this.launch = this.stop().then(() => this.connect());
    await this.require();
  }

  async stop(): Promise<void> {
    const client = await this.launch;
    await client?.dispose().catch((error: unknown) => this.log.warn(describe(error)));
    this.problems.clear();
  }

  install(): Promise<void> {
    return (this.installation ??= this.environment
      .install()
      .then(() => this.restart())
      .catch((error: unknown) => (error instanceof vscode.CancellationError ? undefined : showFailure(error)))
      .finally(() => (this.installation = undefined)));
  }

  private async offerToInstall(): Promise<void> {
    const choice = await vscode.window.showInformationMessage(
      "The opgraph server was not found. Install it into a private Python environment? pip will download its dependencies.",
      "Install",
      "Set Its Path",
      "Don't Ask Again",
    );
    if (choice === "Install") {
      await this.install();
    } else if (choice === "Set Its Path") {
      await vscode.commands.executeCommand("workbench.action.openSettings", "opgraph.server.path");
    } else if (choice) {
      await this.context.globalState.update(NEVER_OFFER, true);
    }
  }

  private enter(phase: Phase): void {
    this.phase = phase;
    this.phaseChanged.fire(phase);
    if (phase === "running") {
      this.shapesChanged.fire();
    }
  }

  private async connect(): Promise<LanguageClient | undefined> {
    this.enter("starting");
    try {
      const command = (await findServer()) ?? (await this.environment.server());
      if (!command) {
        this.enter("missing");
        return undefined;
      }
      this.log.info(`Starting ${command}`);
      const client = new LanguageClient(
        "opgraph",
        // Not in the workspace: Windows looks for programs in the current folder first.
        serverOptions(command, this.context.extensionPath),
        {
          documentSelector: CANDIDATES,
          outputChannel: this.log,
          synchronize: { configurationSection: "opgraph" },
          middleware: { handleDiagnostics: (uri, found, next) => next(uri, this.problems.divert(uri, found)) },
        },
      );
      client.registerFeature(extensions);
      client.onNotification(StatusChanged, () => this.shapesChanged.fire());
      await client.start();
      client.onDidChangeState(({ newState }) => {
        this.enter(newState === State.Running ? "running" : newState === State.Starting ? "starting" : "stopped");
      });
      this.enter("running");
      return client;
    } catch (error) {
      this.enter("stopped");
      showFailure(error);
      return undefined;
    }
  }
}
