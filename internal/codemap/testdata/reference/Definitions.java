import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.*;
import java.util.*;
import javax.lang.model.element.Modifier;
import javax.tools.*;

/** Lists definitions by javac's own parser, in the form that accuracy_test.go describes. */
public class Definitions extends TreeScanner<Void, Void> {
    private final String file;
    private final CompilationUnitTree unit;
    private final SourcePositions positions;
    private ClassTree type;
    private String owner = "";
    private boolean local;

    private Definitions(String file, CompilationUnitTree unit, SourcePositions positions) {
        this.file = file;
        this.unit = unit;
        this.positions = positions;
    }

    public static void main(String[] args) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null);
        for (String file : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
            DiagnosticCollector<JavaFileObject> problems = new DiagnosticCollector<>();
            JavacTask task = (JavacTask) compiler.getTask(null, files, problems, List.of("-proc:none"), null, files.getJavaFileObjects(file));
            CompilationUnitTree unit = task.parse().iterator().next();
            if (problems.getDiagnostics().stream().anyMatch(d -> d.getKind() == Diagnostic.Kind.ERROR)) {
                System.out.println(file + "\t\trejected\t0\t0");
            } else {
                new Definitions(file, unit, Trees.instance(task).getSourcePositions()).scan(unit, null);
            }
        }
    }

    private void print(CharSequence name, String kind, Tree tree) {
        LineMap lines = unit.getLineMap();
        System.out.println(String.join("\t", file, owner + name, local ? "local" : kind,
            "" + lines.getLineNumber(positions.getStartPosition(unit, tree)),
            "" + lines.getLineNumber(positions.getEndPosition(unit, tree) - 1)));
    }

    private static String kindOf(ClassTree tree) {
        return switch (tree.getKind()) {
            case INTERFACE, ANNOTATION_TYPE -> "interface";
            case ENUM -> "enum";
            default -> "class";
        };
    }

    @Override
    public Void visitClass(ClassTree tree, Void unused) {
        if (tree.getSimpleName().length() > 0) {
            print(tree.getSimpleName(), kindOf(tree), tree);
        }
        ClassTree outerType = type;
        String outerOwner = owner;
        boolean outerLocal = local;
        type = tree;
        owner += tree.getSimpleName() + ".";
        for (Tree member : tree.getMembers()) {
            if (member instanceof MethodTree method) {
                print(method.getReturnType() == null ? type.getSimpleName() : method.getName(), "method", method);
            } else if (member instanceof VariableTree field && !local && (kindOf(tree).equals("interface")
                    || field.getModifiers().getFlags().containsAll(Set.of(Modifier.STATIC, Modifier.FINAL)))) {
                print(field.getName(), "const", field);
            }
            local |= !(member instanceof ClassTree);
            scan(member, null);
            local = outerLocal;
        }
        type = outerType;
        owner = outerOwner;
        return null;
    }
}
